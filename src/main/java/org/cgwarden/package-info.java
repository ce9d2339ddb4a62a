/**
 * The program's entry point, and the Guice modules that wire the agent and the commands that need no agent.
 * cgwarden-internals(7) describes all packages.
 */
package org.cgwarden;
