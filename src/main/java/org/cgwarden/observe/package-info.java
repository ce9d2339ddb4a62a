/**
 * Describes a job: its samples, its timeline, its GPUs' use, the processes that have left it, and those that a kill is
 * put down to. It is pure, like the lifecycle that calls it, and has no say in a job's state.
 */
package org.cgwarden.observe;
