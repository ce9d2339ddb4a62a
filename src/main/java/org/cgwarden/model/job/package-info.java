/** A job: what it asks for, what it is called, how it ends, and its record. */
package org.cgwarden.model.job;
