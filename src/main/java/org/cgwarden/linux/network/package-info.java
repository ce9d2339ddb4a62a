/** Sockets, and the name services for hosts and users. */
package org.cgwarden.linux.network;
