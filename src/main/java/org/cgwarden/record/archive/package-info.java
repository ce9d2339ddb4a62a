/** The directory on a shared file system to which every node copies its history. */
package org.cgwarden.record.archive;
