/** A job's record as JSON. Readers keep the records of any release. */
package org.cgwarden.record.json;
