/**
 * System calls, /proc and the event loop; the only caller of native code. A failure keeps its errno, and only the
 * kernel's word that a thing is gone is taken to mean that.
 */
package org.cgwarden.linux;
