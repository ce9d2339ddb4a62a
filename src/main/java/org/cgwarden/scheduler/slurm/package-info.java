/** The adapter for Slurm. See cgwarden-slurm(7). */
package org.cgwarden.scheduler.slurm;
