package org.cgwarden.policy;

import java.util.List;

public final class SamplePolicy {
    private static final Terms NO_TERMS = new Terms(null, null, null, null, Stated.NOTHING, Stated.NOTHING);
    public static final Policy BUILT_IN = new Policy(NO_TERMS, List.of());

    private SamplePolicy() {}
}
