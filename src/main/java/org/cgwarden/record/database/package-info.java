/** The PostgreSQL database to which every node copies its history. */
package org.cgwarden.record.database;
