/** Grid Engine. Limits come from the job's spool directory, and the wall limit from qstat. */
package org.cgwarden.scheduler.gridengine;
