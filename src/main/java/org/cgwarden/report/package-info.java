/**
 * Words for people and figures for monitoring, made from records: kill reasons, reports, advice, tables and metrics.
 */
package org.cgwarden.report;
