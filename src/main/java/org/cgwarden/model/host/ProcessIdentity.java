package org.cgwarden.model.host;

/** One process within one boot: a reused id has another start time. */
public record ProcessIdentity(Pid pid, long startTicks) {}
