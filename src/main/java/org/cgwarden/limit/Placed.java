package org.cgwarden.limit;

/** A value of the configuration, with its file and line. */
public record Placed<T>(T value, Place place) {}
