/** The table of commands, their parsing, and how a failure becomes one line and a status. */
package org.cgwarden.cli;
