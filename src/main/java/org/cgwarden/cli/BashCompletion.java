package org.cgwarden.cli;

import picocli.AutoComplete;

/** Run by the build: prints the bash completion of the real commands. */
public final class BashCompletion {
    private BashCompletion() {}

    public static void main(String[] arguments) {
        // picocli offers every constant of an enum, but UNKNOWN is no word to type.
        System.out.print(AutoComplete.bash("cgwarden", Commands.model()).replace(" \"UNKNOWN\"", ""));
    }
}
