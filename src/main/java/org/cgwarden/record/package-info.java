/**
 * Ended jobs. The agent appends each record to the node's history, and followers copy it to the archive and the
 * database. {@link org.cgwarden.record.Records} answers commands from those three stores.
 */
package org.cgwarden.record;
