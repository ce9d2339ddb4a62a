/** Commands that change a running job or the agent, and those that explain and check the configuration. */
package org.cgwarden.cli.admin;
