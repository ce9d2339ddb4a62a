/** Puts text in lines, tables, charts and CSV. It knows nothing of jobs' rules. */
package org.cgwarden.report.layout;
