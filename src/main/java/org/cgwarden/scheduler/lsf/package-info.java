/** LSF and its forks. Slots and the queue come from variables that LSF overwrites, and limits from bjobs. */
package org.cgwarden.scheduler.lsf;
