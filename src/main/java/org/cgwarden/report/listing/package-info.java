/** Many jobs at once: what runs, the history, and its summaries. */
package org.cgwarden.report.listing;
