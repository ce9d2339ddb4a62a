/** Commands that hooks and launchers call, to start, join and end a job. */
package org.cgwarden.cli.job;
