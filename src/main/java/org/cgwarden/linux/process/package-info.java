/** Reads, signals and starts processes. */
package org.cgwarden.linux.process;
