/** LSF. Slots and the queue come from the hooks' variables, and limits from the site's rules. */
package org.cgwarden.scheduler.lsf;
