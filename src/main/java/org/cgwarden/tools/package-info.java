/** One way each to call what may hang, run a program, back off, log a fault once, and replace a file. */
package org.cgwarden.tools;
