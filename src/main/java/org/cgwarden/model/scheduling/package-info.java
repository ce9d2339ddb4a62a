/** What a scheduler says of a job. */
package org.cgwarden.model.scheduling;
