/** Cgroup v1 and hybrid hosts: a cgroup in each hierarchy, and OOM notifications by eventfd. */
package org.cgwarden.cgroup.v1;
