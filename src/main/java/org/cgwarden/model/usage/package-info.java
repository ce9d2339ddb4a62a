/** What a job has used, and what has been seen of its processes. */
package org.cgwarden.model.usage;
