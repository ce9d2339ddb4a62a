/** The adapter for Grid Engine. See cgwarden-gridengine(7). */
package org.cgwarden.scheduler.gridengine;
