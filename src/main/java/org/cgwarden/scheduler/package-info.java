/**
 * What the agent needs to know of a scheduler, and how it runs that scheduler's programs as root. Each subpackage is
 * one adapter.
 */
package org.cgwarden.scheduler;
