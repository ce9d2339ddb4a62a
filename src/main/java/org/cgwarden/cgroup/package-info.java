/** The controls, counters and members of jobs' cgroups, on either version, and where the agent's subtree lies. */
package org.cgwarden.cgroup;
