/**
 * System calls, /proc and the event loop. No other package calls native code. A failure keeps its errno, and a file or
 * process counts as gone only if the kernel says so.
 */
package org.cgwarden.linux;
