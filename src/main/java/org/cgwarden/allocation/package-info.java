/** Which CPUs a job gets, given the topology and what others hold. Pure. */
package org.cgwarden.allocation;
