/** Cgroup v2: one cgroup a job, and OOM evidence from memory.events. */
package org.cgwarden.cgroup.v2;
