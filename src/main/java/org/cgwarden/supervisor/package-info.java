/**
 * The shell around the lifecycle: it holds the jobs, looks at them, takes each step, and runs the effects on its
 * worker pools. It reaches the world through four interfaces, which the simulation replaces.
 */
package org.cgwarden.supervisor;
