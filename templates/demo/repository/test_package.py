import unittest

import slugs


class Package(unittest.TestCase):
    def test_it_says_what_it_is_for(self):
        self.assertIn("URL", slugs.__doc__)
