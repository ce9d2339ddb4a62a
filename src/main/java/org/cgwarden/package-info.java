/**
 * The program's entry, and the Guice modules that wire the agent and the commands that need none. cgwarden-
 * internals(7) is the map of all packages.
 */
package org.cgwarden;
