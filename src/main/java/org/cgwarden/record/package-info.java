/**
 * Ended jobs on disk: the JSON format, the node's history, the shared archive and owners' logs. Readers keep the
 * records of any release.
 */
package org.cgwarden.record;
