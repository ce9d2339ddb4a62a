/** The node's health and the running jobs' figures, for {@code status} and for Prometheus. */
package org.cgwarden.metrics;
