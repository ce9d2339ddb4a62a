/**
 * A job's rules, as the pure function {@link org.cgwarden.lifecycle.Lifecycle#step}. Nothing here reads a clock or a
 * file, or waits. What is unknown, late or failed decides nothing.
 */
package org.cgwarden.lifecycle;
