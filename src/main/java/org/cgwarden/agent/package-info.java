/** Starts and stops the agent: its locks, directories and log, the takeover of running jobs, and reloads. */
package org.cgwarden.agent;
