/** OpenPBS. Its hook passes on what the node's MoM knows of the job, so no job costs a call to the server. */
package org.cgwarden.scheduler.pbs;
