package org.cgwarden.record;

/** Is told how far a long task has come. */
public interface Progress {
    /** {@code share} is from 0 to 1. */
    void reached(double share, long records);
}
