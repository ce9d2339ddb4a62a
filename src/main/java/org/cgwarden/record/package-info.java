/**
 * Ended jobs: the JSON format, the node's history, the shared archive, the database and owners' logs. Readers keep
 * the records of any release.
 */
package org.cgwarden.record;
