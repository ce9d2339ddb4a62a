/**
 * Values that every other package shares: sizes, times, ids, limits, usage and a job's record. Each checks itself as
 * it is made. Null is unknown, never zero.
 */
package org.cgwarden.model;
