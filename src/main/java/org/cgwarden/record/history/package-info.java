/** This node's own files of ended jobs, with their indexes. */
package org.cgwarden.record.history;
