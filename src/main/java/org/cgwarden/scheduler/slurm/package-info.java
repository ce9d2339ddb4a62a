/** Slurm. Limits come from the controller, in fields that hold no text of the owner's. */
package org.cgwarden.scheduler.slurm;
