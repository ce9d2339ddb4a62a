/** Reads the HOCON configuration, strictly and with every error at once, and keeps the last good one. */
package org.cgwarden.config;
