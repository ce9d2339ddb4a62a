package org.cgwarden.cli;

import picocli.AutoComplete;

/** Run by the build: prints the bash completion of the real commands. */
public final class BashCompletion {
    private BashCompletion() {}

    public static void main(String[] arguments) {
        System.out.print(AutoComplete.bash("cgwarden", Commands.model()));
    }
}
