/** The resident process's life: its locks and folders, logging, taking jobs over, reloading, and leaving. */
package org.cgwarden.agent;
