/** Finds the node's GPUs, reads their driver, and keeps a cgroup from opening them. */
package org.cgwarden.linux.gpu;
