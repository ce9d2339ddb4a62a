/** Commands that only read: status, report and history. */
package org.cgwarden.cli.query;
