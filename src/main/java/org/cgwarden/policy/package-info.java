/**
 * Which limits a job gets, and from where: the request, the scheduler, a rule or the defaults, under the maximum.
 * Pure.
 */
package org.cgwarden.policy;
