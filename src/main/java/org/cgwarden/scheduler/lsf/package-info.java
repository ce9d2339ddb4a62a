/** The adapter for LSF and its forks. See cgwarden-lsf(7). */
package org.cgwarden.scheduler.lsf;
