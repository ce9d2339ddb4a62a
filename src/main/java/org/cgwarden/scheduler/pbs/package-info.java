/**
 * The adapter for OpenPBS. The hook passes on what the node's MoM knows of a job, so no job costs a call to the server.
 * See cgwarden-openpbs(7).
 */
package org.cgwarden.scheduler.pbs;
